# Prometheus rules for the metrics of `rocectl export`. They assume a scrape at least every 30 s.
# Test them with: promtool test rules alerts.test.yml
groups:
  - name: rocectl
    rules:
      # The share of the time that a port stood still: its worst priority, or 802.3x pause.
      - record: port:rocectl_paused_seconds:rate2m
        expr: >-
          max without (priority) (
            rate(rocectl_pfc_paused_seconds_total[2m]) or rate(rocectl_global_paused_seconds_total[2m])
          )
      # Drivers count pause frames by priority, for the port, or both.
      - record: port:rocectl_pause_frames:rate2m
        expr: >-
          (
            sum without (priority) (
              rate(rocectl_pfc_frames_total[2m]) or rate(rocectl_global_pause_frames_total[2m])
            ) > 0
          )
          or rate(rocectl_port_pause_frames_total[2m])
          or sum without (priority) (
            rate(rocectl_pfc_frames_total[2m]) or rate(rocectl_global_pause_frames_total[2m])
          )
      # Signs of loss anywhere on the path. A driver may lack any of these counters.
      - record: port:rocectl_loss_events:rate2m
        expr: >-
          sum without (kind) (
            label_replace(rate(rocectl_out_of_sequence_total[2m]), "kind", "gap", "", "")
            or label_replace(rate(rocectl_sequence_naks_total[2m]), "kind", "nak", "", "")
            or label_replace(rate(rocectl_implied_naks_total[2m]), "kind", "read", "", "")
            or label_replace(rate(rocectl_ack_timeouts_total[2m]), "kind", "timeout", "", "")
            or label_replace(rate(rocectl_retries_exceeded_total[2m]), "kind", "failure", "", "")
          )

      # The thresholds at which paused-by-fabric and host-pausing are errors.
      - alert: RocePauseStorm
        expr: >-
          port:rocectl_paused_seconds:rate2m{direction="rx"} >= 0.5
          or port:rocectl_paused_seconds:rate2m{direction="tx"} >= 0.1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }}
            {{ if eq $labels.direction "tx" }}pauses the fabric{{ else }}is paused{{ end }}
            {{ $value | humanizePercentage }} of the time

      # The floor keeps a rise from next to nothing quiet.
      - alert: RocePausesAboveBaseline
        expr: >-
          port:rocectl_pause_frames:rate2m > 100
          and port:rocectl_pause_frames:rate2m > 3 * avg_over_time(port:rocectl_pause_frames:rate2m[1d] offset 1h)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }} has over three times its usual {{ $labels.direction }} pauses

      # As in pfc-without-ecn. Without a counter of CNPs, nothing can be said.
      - alert: RocePausesWithoutCnps
        expr: >-
          (
            port:rocectl_paused_seconds:rate2m{direction="rx"} >= 0.01
            or (port:rocectl_pause_frames:rate2m{direction="rx"} >= 1000 unless port:rocectl_paused_seconds:rate2m)
          )
          and ignoring (direction) rate(rocectl_cnps_handled_total[2m]) == 0
          unless ignoring (direction) rate(rocectl_ecn_marked_packets_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }} is paused and handles no CNP: PFC is doing the work of ECN

      - alert: RoceDropsInLosslessClass
        expr: rate(rocectl_priority_discards_total[2m]) > 0 and rocectl_pfc_enabled == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }} drops packets of lossless priority {{ $labels.priority }}

      # Fewer than one event in ten seconds is rare, as in loss-despite-pfc.
      - alert: RoceLossInLosslessClass
        expr: port:rocectl_loss_events:rate2m >= 0.1 and ignoring (priority) rocectl_pfc_enabled == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }} has PFC, and its RoCE packets are lost on the way

      # One flap is what a change of the PFC mask costs. `increase` extrapolates, so one may count as up to 1.5.
      - alert: RoceLinkFlapping
        expr: increase(rocectl_link_downs_total[15m]) > 1.5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.port }} keeps losing its link"

      - alert: RoceConfigurationDrift
        expr: rocectl_drifted_settings > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.port }} differs from the intent; `rocectl plan` shows how

      - alert: RoceDeviceUnreadable
        expr: rocectl_device_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device }} is gone or gives no counters"
