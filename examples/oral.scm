model=oral.mod
search_direction=both
p_forward=0.05
p_backward=0.01
continuous_covariates=WT,AGE
categorical_covariates=SEX

[test_relations]
CL=WT,AGE,SEX
V=WT,AGE,SEX

[valid_states]
continuous=1,5
categorical=1,2
