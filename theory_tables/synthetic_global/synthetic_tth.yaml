data_central: [1.02, 0.15]
description: Synthetic.
num_data: 2
num_sys: 0
statistical_error: [0.2, 0.035]
sys_names: []
sys_type: []
systematics: []
