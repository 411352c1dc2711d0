cpu: 250m
settings: shop  # the ConfigMap that the pods read
