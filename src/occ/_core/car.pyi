from occ._core.car_inputs import CarModel, Runs, Tuning

def advance(
    model: CarModel, tuning: Tuning, runs: Runs, start: int, stop: int, thin: int
) -> None: ...
