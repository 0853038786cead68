# Keep these rules, or merge them into your own `workflow`. Without them, only skillgate runs in the
# merge request's pipeline. "Pipelines must succeed" looks at that one alone, so your other jobs
# would no longer block a merge. A job with `rules` or `only` must also allow merge requests.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never # The merge request's pipeline runs every job for this commit.
    - when: always

# Set SKILLGATE_SOURCE to git+https://HOST/PATH/skillgate.git@COMMIT under `variables` below. As a
# project's CI/CD variable it is missing in a fork's pipeline and, if protected, on other branches.
skillgate:
  stage: test # If your `stages` has no `test`, name one that it has, or no pipeline will start.
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    PYTHONSAFEPATH: "1"
  before_script:
    # The job starts in the merge request's checkout. -I keeps that off Python's import path.
    - python -I -m pip install --quiet "${SKILLGATE_SOURCE:?set it to a pinned Git URL in this job, since forks lack the variables of the project}"
  script:
    # In a fork's pipeline origin is the fork, so the base comes from the target project.
    - >-
      git -c credential.helper='!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      fetch --quiet --no-tags "$CI_MERGE_REQUEST_PROJECT_URL.git"
      "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    # A link by this name in the change would send the report elsewhere.
    - rm -rf skillgate-report.html
    # What reads the change needs none of the job's secrets.
    - >-
      env -i PATH="$PATH" HOME="$HOME"
      skillgate check --base "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      --head "$CI_COMMIT_SHA" --also html=skillgate-report.html
  artifacts:
    when: always
    expose_as: skillgate report
    paths: [skillgate-report.html]
