# Fits the drops in testdata/landing. docs/configuration.md has every key, and `baler init LANDING`
# writes the columns of your own drops.
state: /var/lib/baler
listen: 127.0.0.1:9464

feeds:
  events:
    landing: /srv/baler/landing # or hdfs://nameservice/data/events
    table: /srv/baler/events_clean
    columns:
      - event_id string
      - user_id bigint
      - event_type string
      - event_ts timestamp
      - ingestion_ts timestamp
      - revenue decimal(18,2)
      - country string
    dedup:
      key: event_id
      order_by: ingestion_ts
      window: 48h
    alerts:
      # This application sends about 2.5% of its rows twice.
      min_duplicates: 2.0%
      max_duplicates: 3.0%
    # storage:
    #   mode: 0640
    #   group: analysts
    #   keytab: /etc/baler/baler.keytab
    # hive:
    #   metastore: thrift://metastore:9083
    #   table: analytics.events_clean
