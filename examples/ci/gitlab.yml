# Add to .gitlab-ci.yml. Set the CI/CD variable ROBUSTREC_GIT to robustrec's git URL, with @ and a commit
# after it, and put your own file in place of ratings.csv.
robustrec:
  image: python:3.11
  timeout: 30m
  script:
    - pip install torch --index-url https://download.pytorch.org/whl/cpu
    - pip install "git+$ROBUSTREC_GIT"
    - robustrec scenario ci --data ratings.csv --baseline baseline.json --out robustrec-out
  artifacts:
    when: always
    paths:
      - robustrec-out
    reports:
      junit: robustrec-out/junit.xml
