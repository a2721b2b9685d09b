# Add a nightly pipeline schedule for the default branch, and run one pipeline there by hand to make the first baseline.
.performance:
  image: python:3.12
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  before_script:
    - pip install ./tools/profrepair
    # Your commands that run the jobs into profiles/ go here.

baseline:
  extends: .performance
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && ($CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web")
  script:
    - profrepair check profiles
  artifacts:
    paths: [profiles]
    expire_in: 30 days

compare:
  extends: .performance
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # Before 18.10, GitLab looks only at the branch's latest successful pipeline, which must then have run `baseline`.
    # API_TOKEN is a project access token with the scope `api`, stored as a masked variable.
    - >-
      curl --fail --silent --show-error --location --header "Authorization: Bearer $API_TOKEN" --output last-night.zip
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/download?job=baseline&search_recent_successful_pipelines=true"
    - >-
      profrepair compare profiles --baseline last-night.zip/profiles
      --report junit=compare.xml --report markdown=compare.md --html compare.html
  after_script:
    - >-
      curl --fail --silent --show-error --header "Authorization: Bearer $API_TOKEN" --output /dev/null
      --data-urlencode body@compare.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
  artifacts:
    when: always
    expose_as: comparison
    paths: [compare.html]
    reports:
      junit: compare.xml
