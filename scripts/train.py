"""Takes the arguments of `artfusion train`, for launchers that need a script."""

import sys

from artfusion_hf.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
