name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    # .ci/run knows this release's name for WebKit's driver.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      matrix:
        # Only 3.11 and 3.12 can install the lower bounds themselves, so keep one of them here.
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: .ci/run
      # The browser tests have built the site.
      - if: github.ref == 'refs/heads/main' && matrix.python == '3.14'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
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
