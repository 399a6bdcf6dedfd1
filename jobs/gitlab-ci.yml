# Include or copy this, and set WHYRED_SOURCE to whyred's git address. docs/jobs.md has the rest.
whyred: # `pull` passes over a job of this name
  stage: .post
  image: python:3.13-trixie
  inherit:
    default: [tags] # not the tests' image, services or before_script
  rules:
    - if: $CI_COMMIT_TAG
      when: never
    - when: always
  variables:
    GIT_DEPTH: "0" # suspects come from the git history
  cache:
    key: whyred
    paths: [.whyred]
    when: always
  script:
    - own=$(mktemp -d)
    - git init -q "$own"
    - git -C "$own" fetch -q --depth 1 "${WHYRED_SOURCE:?}" "${WHYRED_REF:-HEAD}"
    - git -C "$own" checkout -q FETCH_HEAD
    - bash "$own/jobs/install.sh" "$own/.venv"
    - |
      if [ -n "${CI_MERGE_REQUEST_IID:-}" ] && [ -n "${GITLAB_TOKEN:-}" ] && ! command -v glab; then
        (apt-get -qq update && apt-get -qq install glab) > /dev/null || echo "glab was not installed."
      fi
    - |
      "$own/.venv/bin/python" -E "$own/jobs/gitlab.py"
  artifacts:
    when: always
    expose_as: whyred
    paths: [whyred-summary/]
    expire_in: 30 days
