data_central: [122.20947, 18.44843, 1.6477784]
description: Synthetic.
num_data: 3
num_sys: 2
statistical_error: [20.0, 2.6239862, 0.34426519]
sys_names: [CORR, LUMI]
sys_type: [MULT, MULT]
systematics:
- [-10.0, 0.0, 0.17213259]
- [2.0, 0.26239862, 0.034426519]
