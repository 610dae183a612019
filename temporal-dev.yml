# Settings for Temporal's development server. `georefresh dev`, `georefresh demo`
# and the tests use them; by hand:
#
#   temporal --env-file temporal-dev.yml server start-dev --db-filename temporal.db
#
# The format holds one value for each flag.
env:
  default:
    ip: 127.0.0.1
    # The server's one shard otherwise polls 20 times a second, which makes
    # every activity take 100 ms.
    dynamic-config-value: history.transferProcessorMaxPollRPS=2000
    sqlite-pragma: journal_mode=WAL
