"""Show the environments in flight logs, weather reports, CSV files or live MAVLink.

Examples:
  uavfso env fog gusts --plot mission.png
  uavfso env flight.ulg metar.txt cn2.csv --ground-station 63.41,10.40,45 --json
  uavfso env weather.csv --column "visibility=Sicht:km"
  uavfso env udp:14550
"""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..telemetry import FlightModel, Mission

_SOURCES = "a CSV, METAR, .ulg, .bin or .tlog file, or fog, out-and-back or gusts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mission", nargs="+", metavar="SOURCE", help=f"{_SOURCES}; or udp:[HOST:]PORT to listen"
    )
    parser.add_argument(
        "--json", action="store_true", help="print every row, with null where nothing is known"
    )
    parser.add_argument(
        "--all", action="store_true", help="add tilt, ground range, height and wind to the JSON"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the mission (.png, .pdf or .svg)")
    _add_reader_arguments(parser)


def add_mission_arguments(parser: argparse.ArgumentParser) -> None:
    """For commands that can fly a mission; `mission_from` reads the result."""
    parser.add_argument(
        "--mission", action="append", metavar="SOURCE", help=f"{_SOURCES}; repeat it to combine"
    )
    _add_reader_arguments(parser)


def _add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a mission")
    group.add_argument(
        "--ground-station",
        type=_numbers,
        metavar="LAT,LON,ALT",
        help="degrees, degrees and metres above sea level (default: the first GPS fix)",
    )
    group.add_argument(
        "--station-offset-m",
        type=_numbers,
        metavar="EAST,NORTH,UP",
        help="move the ground station by this much",
    )
    group.add_argument(
        "--gimbal-rejection",
        type=float,
        metavar="FACTOR",
        help="airframe tilt over angular jitter (default: 10)",
    )
    group.add_argument(
        "--steering-rejection",
        type=float,
        metavar="FACTOR",
        help="angular jitter over the beam's pointing error (default: 100)",
    )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="QUANTITY=HEADER[:UNIT]",
        help="say what a CSV column holds, such as visibility=Sicht:km or time=Date:dmy",
    )
    group.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark of a CSV file whose numbers leave it open",
    )


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers and commas, not {text!r}") from None


def mission_from(args: argparse.Namespace) -> Mission | None:
    """The mission that the arguments name, if any. Its notes go to standard error."""
    if not args.mission:
        return None
    from ..telemetry import load_mission

    pairs = [mapping.partition("=") for mapping in args.column]
    if not all(header for _, _, header in pairs):
        raise ValueError("--column takes QUANTITY=HEADER[:UNIT], such as visibility=Sicht:km")
    mission = load_mission(
        args.mission,
        flight_model=_flight_model(args),
        columns={quantity: header for quantity, _, header in pairs},
        decimal=args.decimal,
    )
    for note in mission.notes:
        _tell(note)
    return mission


def _flight_model(args: argparse.Namespace) -> FlightModel:
    from ..telemetry import FlightModel

    names = FlightModel.__dataclass_fields__
    return FlightModel(**{name: vars(args)[name] for name in names if vars(args)[name] is not None})


def _tell(note: str) -> None:
    print(f"note: {note}", file=sys.stderr)


def run(args: argparse.Namespace) -> int:
    from ..files import check_output
    from ..physics.environment import PARAMETERS
    from ..telemetry import report
    from ..telemetry.live import split_live

    address, args.mission = split_live(args.mission)
    if args.plot:
        if address:
            raise ValueError("--plot needs recorded sources, not a live one")
        check_output(args.plot, *args.mission)
    mission = mission_from(args)
    if address:
        _follow(address, mission, args)
    elif mission:
        rows = mission.rows()
        if args.plot:
            report.plot(rows, args.plot)
        if args.json:
            names = rows if args.all else ["time_s", *PARAMETERS]
            sys.stdout.writelines(report.json_text({name: rows[name] for name in names}))
        else:
            print(report.summary(rows))
    return 0


def _follow(address: tuple[str, int], mission: Mission | None, args: argparse.Namespace) -> None:
    """Print a line for each live environment, until Ctrl-C."""
    import json

    from ..telemetry.live import LiveTelemetry

    with LiveTelemetry(address, _flight_model(args), mission) as live:
        _tell(f"listening for MAVLink on {address[0]}:{live.port}; Ctrl-C stops")
        while True:
            environment, status = live.poll()
            if status:
                _tell(f"telemetry is {status}")
            if environment:
                text = "  ".join(f"{name} {value:.4g}" for name, value in environment.items())
                print(json.dumps(environment) if args.json else text, flush=True)
