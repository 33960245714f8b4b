data_central: [1.0, 0.45, 0.002]
description: 'Synthetic partial widths of the top quark in GeV: longitudinal, left
  and right.'
num_data: 3
num_sys: 1
statistical_error: [0.02, 0.012, 0.012]
sys_names: [CORR]
sys_type: [MULT]
systematics:
- [0.1, 0.045, 0.0002]
