name: Book

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

env:
  CHROMIUM: google-chrome

jobs:
  linux:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - id: wheel-python
        uses: actions/setup-python@v7
        with:
          python-version: "3.13"
          update-environment: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Test
        run: bash .ci/run
        env:
          WHEEL_PYTHON: ${{ steps.wheel-python.outputs.python-path }}
      - name: Build
        run: python run.py book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  other-systems:
    if: github.event_name != 'schedule'
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - run: python run.py book
      # The stored outputs come from Linux, so here the notebooks need only run.
      - run: python run.py test tests

  # A weekly warning of what a renewed lock would break. Publishing doesn't wait for it.
  newest:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python run.py lock
      - run: git diff requirements.lock
      - run: python run.py book
      - run: python run.py test

  deploy:
    if: github.event_name == 'push'
    needs: linux
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
