#!/usr/bin/env python3
from annotate.cli import main

if __name__ == "__main__":
    main()
