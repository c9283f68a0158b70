name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: "lint tests" }
          - { python: "3.13", sessions: "tests package" }
          - { python: "3.11", sessions: "reproduce paper book" }
          - { python: "3.11", sessions: "faults" }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the package session installs from the git history
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}
