"""What `fit` does when it is given no kernel: choosing a model, and making its error bars honest."""
