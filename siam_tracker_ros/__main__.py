"""`python -m siam_tracker_ros`, which is also how `torchrun -m` starts training."""

from .cli import main

if __name__ == "__main__":
    main()
