"""Writes a folder for each trained model. Run it through fetch.sh."""

import argparse
from pathlib import Path

import minilm
import ppocr_rec
import resnet18
from downloads import Downloads
from model_folder import write_model_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--downloads", type=Path, required=True, help="where to keep downloads")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    downloads = Downloads(arguments.downloads)
    write_model_folder(arguments.folder / "minilm", minilm.prepare(downloads))
    write_model_folder(arguments.folder / "resnet18", resnet18.prepare(downloads))
    write_model_folder(arguments.folder / "ppocr-rec", ppocr_rec.prepare(downloads))


if __name__ == "__main__":
    main()
