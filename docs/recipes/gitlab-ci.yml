profiles:
  image: python:3.12
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  before_script:
    - pip install ./tools/profrepair
  script:
    - profrepair check profiles --expect-ranks 4 --report junit=profiles.xml --report gitlab=quality.json
  artifacts:
    when: always
    reports:
      junit: profiles.xml
      codequality: quality.json
