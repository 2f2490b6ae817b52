# Prometheus rules. They watch the machinery from outside; the watchdog watches the data.
groups:
  - name: arrivals
    rules:
      - alert: ArrivalsWatchdogAbsent
        expr: absent(arrivals_feeds)
        for: 2m
        annotations: {summary: "No watchdog reports, so no feed would raise an alert."}
      - alert: ArrivalsFailing
        expr: max by (cause) (arrivals_health{state="failing"}) > 0
        annotations: {summary: "No data is landing ({{ $labels.cause }}). Run arrivals doctor."}
      - alert: ArrivalsFeedsStale
        expr: max(arrivals_feeds{state="stale"}) > 0
        for: 5m
        annotations: {summary: "{{ $value }} feeds are stale. Run arrivals status."}
      - alert: ArrivalsBacklog
        expr: max by (stage) (arrivals_backlog_seconds{stage=~"validation|commit"}) > 120
        annotations: {summary: "Data waits for {{ $labels.stage }}. Run arrivals doctor."}
      - alert: ArrivalsStageFailing
        expr: sum by (stage) (rate(arrivals_failures_total[2m])) > 0
        for: 5m
        annotations: {summary: "{{ $labels.stage }} keeps failing. Read its log."}
      - alert: ArrivalsManyRejected
        expr: sum(rate(arrivals_records_total{outcome="rejected"}[15m])) / sum(rate(arrivals_records_total[15m])) > 0.1
        for: 15m
        annotations: {summary: "Over a tenth of records are rejected. Run arrivals dead-letters list."}
      - alert: ArrivalsStreamsSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(arrivals_sse_lag_seconds_bucket[5m]))) > 2
        for: 10m
        annotations: {summary: "Live streams lag by over 2 s. Run more copies of the board."}
      - alert: ArrivalsConntrackDrops
        expr: delta(arrivals_pressure{signal="conntrack_drops"}[10m]) > 0
        annotations: {summary: "The kernel drops connections. Raise nf_conntrack_max."}
