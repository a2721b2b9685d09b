name: profiles
on: [push, pull_request]
jobs:
  profiles:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      # Your steps that run the job, or download its artifact, go here.
      - uses: ./tools/profrepair
        with:
          paths: profiles
          expect-ranks: 4
