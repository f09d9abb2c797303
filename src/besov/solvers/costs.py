def of_data_space(trials):
    import os

    return float(os.environ.get("RIVAL", 0))


def of_spectral_space(trials, plan):
    return 1, 1
