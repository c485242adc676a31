"""What the ordinary loops share. They do a workload's amount of work, but not its exact maths."""

from time import perf_counter

from figbench.data.dataset import training_set


class Rival:
    def __init__(self, style, workload, platform, precision):
        self.style, self.workload = style, workload
        self.platform, self.precision = platform, precision
        self.batch, self.steps = workload.batch, workload.steps_per_epoch
        dataset = training_set(workload)
        self.pictures, self.labels = dataset.pictures, dataset.labels.astype("int64")

    def epoch_seconds(self):
        started = perf_counter()
        self.epoch()
        return perf_counter() - started
