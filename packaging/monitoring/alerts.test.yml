rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a storm in either direction, by PFC or by global pause
    interval: 1m
    input_series:
      - series: rocectl_pfc_paused_seconds_total{instance="h", port="stopped", direction="rx", priority="3"}
        values: 0+48x10
      - series: rocectl_pfc_paused_seconds_total{instance="h", port="busy", direction="rx", priority="3"}
        values: 0+12x10
      - series: rocectl_global_paused_seconds_total{instance="h", port="stuck", direction="tx"}
        values: 0+12x10
    alert_rule_test:
      - alertname: RocePauseStorm
        eval_time: 1m
        exp_alerts: []
      - alertname: RocePauseStorm
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: h, port: stopped, direction: rx, severity: critical}
            exp_annotations: {summary: "h stopped is paused 80% of the time"}
          - exp_labels: {instance: h, port: stuck, direction: tx, severity: critical}
            exp_annotations: {summary: "h stuck pauses the fabric 20% of the time"}

  - name: four times the baseline fires; twice, or a rise from next to nothing, does not
    interval: 1m
    input_series:
      - series: rocectl_pfc_frames_total{instance="h", port="fourfold", direction="rx", priority="3"}
        values: 0+12000x120 1488000+48000x30
      - series: rocectl_port_pause_frames_total{instance="h", port="twofold", direction="rx"}
        values: 0+12000x120 1464000+24000x30
      - series: rocectl_pfc_frames_total{instance="h", port="quiet", direction="rx", priority="3"}
        values: 0+0x120 600+600x30
    alert_rule_test:
      - alertname: RocePausesAboveBaseline
        eval_time: 110m
        exp_alerts: []
      - alertname: RocePausesAboveBaseline
        eval_time: 140m
        exp_alerts:
          - exp_labels: {instance: h, port: fourfold, direction: rx, severity: warning}
            exp_annotations: {summary: "h fourfold has over three times its usual rx pauses"}

  - name: pauses fire only where CNPs are counted and none comes
    interval: 1m
    input_series:
      - series: rocectl_pfc_paused_seconds_total{instance="h", port="unmarked", direction="rx", priority="3"}
        values: 0+6x10
      - series: rocectl_pfc_paused_seconds_total{instance="h", port="marked", direction="rx", priority="3"}
        values: 0+6x10
      - series: rocectl_pfc_paused_seconds_total{instance="h", port="uncounted", direction="rx", priority="3"}
        values: 0+6x10
      - series: rocectl_pfc_frames_total{instance="h", port="frames-only", direction="rx", priority="3"}
        values: 0+120000x10
      - series: rocectl_cnps_handled_total{instance="h", port="unmarked"}
        values: 7+0x10
      - series: rocectl_cnps_handled_total{instance="h", port="frames-only"}
        values: 0+0x10
      - series: rocectl_cnps_handled_total{instance="h", port="marked"}
        values: 0+900x10
    alert_rule_test:
      - alertname: RocePausesWithoutCnps
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: h, port: unmarked, direction: rx, severity: warning}
            exp_annotations: {summary: "h unmarked is paused and handles no CNP: PFC is doing the work of ECN"}
          - exp_labels: {instance: h, port: frames-only, direction: rx, severity: warning}
            exp_annotations: {summary: "h frames-only is paused and handles no CNP: PFC is doing the work of ECN"}

  - name: a lossy priority may drop, and an old total is no fault
    interval: 1m
    input_series:
      - series: rocectl_priority_discards_total{instance="h", port="eth0", priority="3"}
        values: 50+0x5 51+1x5
      - series: rocectl_priority_discards_total{instance="h", port="eth0", priority="0"}
        values: 0+99x11
      - series: rocectl_pfc_enabled{instance="h", port="eth0", priority="3"}
        values: 1+0x11
      - series: rocectl_pfc_enabled{instance="h", port="eth0", priority="0"}
        values: 0+0x11
    alert_rule_test:
      - alertname: RoceDropsInLosslessClass
        eval_time: 4m
        exp_alerts: []
      - alertname: RoceDropsInLosslessClass
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: h, port: eth0, priority: "3", severity: critical}
            exp_annotations: {summary: "h eth0 drops packets of lossless priority 3"}

  - name: loss events add up, and count only where there is PFC
    interval: 1m
    input_series:
      - series: rocectl_out_of_sequence_total{instance="h", port="lossless"}
        values: 0+4x10
      - series: rocectl_ack_timeouts_total{instance="h", port="lossless"}
        values: 0+4x10
      - series: rocectl_out_of_sequence_total{instance="h", port="rare"}
        values: 0+1x10
      - series: rocectl_out_of_sequence_total{instance="h", port="lossy"}
        values: 0+900x10
      - series: rocectl_pfc_enabled{instance="h", port="lossless", priority="3"}
        values: 1+0x10
      - series: rocectl_pfc_enabled{instance="h", port="rare", priority="3"}
        values: 1+0x10
      - series: rocectl_pfc_enabled{instance="h", port="lossy", priority="3"}
        values: 0+0x10
    alert_rule_test:
      - alertname: RoceLossInLosslessClass
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: h, port: lossless, severity: critical}
            exp_annotations: {summary: "h lossless has PFC, and its RoCE packets are lost on the way"}

  - name: one flap is tolerated, and two are not
    interval: 1m
    input_series:
      - series: rocectl_link_downs_total{instance="h", port="once"}
        values: 4+0x19 5+0x30
      - series: rocectl_link_downs_total{instance="h", port="twice"}
        values: 4+0x19 5 5 6+0x30
    alert_rule_test:
      - alertname: RoceLinkFlapping
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: h, port: twice, severity: critical}
            exp_annotations: {summary: "h twice keeps losing its link"}
      - alertname: RoceLinkFlapping
        eval_time: 45m
        exp_alerts: []

  - name: drift that outlasts a rollout
    interval: 1m
    input_series:
      - series: rocectl_drifted_settings{instance="h", port="drifted"}
        values: 2+0x10
      - series: rocectl_drifted_settings{instance="h", port="repaired"}
        values: 1 1 1 0+0x7
    alert_rule_test:
      - alertname: RoceConfigurationDrift
        eval_time: 3m
        exp_alerts: []
      - alertname: RoceConfigurationDrift
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: h, port: drifted, severity: warning}
            exp_annotations: {summary: "h drifted differs from the intent; `rocectl plan` shows how"}

  - name: a device that stays away
    interval: 1m
    input_series:
      - series: rocectl_device_up{instance="h", rdma_device="mlx5_0"}
        values: 1 0+0x10
      - series: rocectl_device_up{instance="h", rdma_device="mlx5_1"}
        values: 1 0 0 1+0x8
    alert_rule_test:
      - alertname: RoceDeviceUnreadable
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: h, rdma_device: mlx5_0, severity: warning}
            exp_annotations: {summary: "h mlx5_0 is gone or gives no counters"}
