"""The pictures that workloads train on."""
