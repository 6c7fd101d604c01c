"""Speed, memory and error, as ratios within one run. chapters/benchmark.md has the results."""

import argparse
import os

lazy import pyro

from benchmarks.report import print_table
lazy from benchmarks import calls, coverage, grading, samplers, simulation


def run_speed_benchmarks(device: str, include_large: bool) -> None:
    pyro.set_rng_seed(0)
    unit_seconds = simulation.measure_time_unit()
    core_count = os.process_cpu_count()
    print(f"{core_count} cores. NumPy draws 2 x 10^7 Beta values in {unit_seconds:.2f} s.")
    print_table(
        "1,000 trials",
        ["Patients per arm", "Known", "Unknown"],
        simulation.generate_size_rows(unit_seconds),
    )
    print_table(
        "100 patients per arm",
        ["Method", "Time", "Error"],
        simulation.generate_method_rows(unit_seconds, device),
    )
    print_table(
        "Pyro on a device",
        ["Scores", "Drug", "Per patient", "Ours, known", "Ours, unknown"],
        simulation.generate_pyro_rows(unit_seconds, device),
    )
    print_table(
        "BDA3's bioassay",
        ["Method", "Time", "LD50 error", "Tail error"],
        samplers.generate_bioassay_rows(),
    )
    print_table(
        "A bioassay with runs",
        ["Runs", "Method", "Time", "LD50 error"],
        samplers.generate_random_effects_rows(),
    )
    print_table(
        "The BCG trials",
        ["Method", "Time", "Error", "Peak memory"],
        samplers.generate_meta_analysis_rows(),
    )
    print_table(
        "A fit and its export",
        ["Data", "Method", "Time"],
        samplers.generate_export_rows(),
    )
    print_table(
        "Every call, with its printout",
        ["Call", "Time", "Peak memory"],
        calls.generate_rows(unit_seconds),
    )
    if include_large:
        print_table(
            "A billion scores",
            ["Patients per arm", "Trials", "Time", "Peak memory"],
            simulation.generate_large_rows(unit_seconds, device),
        )


def main() -> None:
    parser = argparse.ArgumentParser("python run.py benchmark", description=__doc__)
    parser.add_argument("--large", action="store_true", help="also draw 10^9 scores on the device")
    parser.add_argument("--device", default="cpu", help="the torch device to time, such as cuda")
    parser.add_argument("--coverage", action="store_true", help="only the intervals' coverage")
    parser.add_argument("--grading", action="store_true", help="only the time to mark a class")
    options = parser.parse_args()
    if options.grading:
        header = ["Hand-ins", "`grade`", "`jupyter execute`"]
        print_table("Marking a class", header, grading.generate_rows())
    elif options.coverage:
        for table in coverage.generate_tables():
            print_table(*table)
    else:
        run_speed_benchmarks(options.device, options.large)


if __name__ == "__main__":
    main()
