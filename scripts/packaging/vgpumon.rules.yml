# Prometheus alert rules for `vgpumon --prometheus`. List this file under rule_files.
groups:
  - name: vgpumon
    rules:
      # increase() cannot see a rule's first finding, before which its counter is absent. A counter
      # that appears is news only if vgpumon was scraped before, or has just started.
      - record: rule:vgpumon_findings:recent
        expr: >
          vgpumon_findings_active > 0
          or increase(vgpumon_findings_total[10m]) > 0
          or (vgpumon_findings_total unless vgpumon_findings_total offset 10m
              and on (job, instance) vgpumon_info offset 10m)
          or (vgpumon_findings_total
              and on (job, instance) time() - vgpumon_start_time_seconds < 600)

      - alert: VirtioGpuError
        expr: rule:vgpumon_findings:recent{severity="error"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.instance }}"
          description: vgpumon's log on that guest has the evidence, and what to try.

      - alert: VirtioGpuWarning
        expr: rule:vgpumon_findings:recent{severity="warning", rule!~"events-lost|hitch"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.instance }}"
          description: vgpumon's log on that guest has the evidence, and what to try.

      - alert: VirtioGpuHitches
        expr: vgpumon_frozen_seconds > 0 or increase(vgpumon_hitch_seconds_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Freezes on {{ $labels.instance }}, with the cause {{ $labels.cause }}"
          description: >-
            A display or a program is frozen, or was in the last ten minutes, for
            {{ $value | humanizeDuration }}. vgpumon's log on that guest names the culprit.

      - alert: VirtioGpuSlowCommands
        expr: >
          histogram_quantile(0.99, rate(vgpumon_command_latency_seconds_bucket{fenced="false"}[5m]))
          > 0.1
          and rate(vgpumon_command_latency_seconds_count{fenced="false"}[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Slow {{ $labels.queue }} queue on {{ $labels.device }} of {{ $labels.instance }}"
          description: >-
            The p99 latency of unfenced commands is {{ $value | humanizeDuration }}.
            vgpumon_command_phase_seconds_total says whether the host or the guest has the time.

      # A program that draws as fast as it can has many late frames that are too short to see.
      - alert: VirtioGpuLateFrames
        expr: >
          rate(vgpumon_late_frames_total[5m]) / rate(vgpumon_frames_total[5m]) > 0.05
          and rate(vgpumon_frames_total[5m]) > 1
          and histogram_quantile(0.95, rate(vgpumon_frame_interval_seconds_bucket[5m])) > 0.034
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Stutter on {{ $labels.device }} of {{ $labels.instance }}"
          description: "{{ $value | humanizePercentage }} of the frames are late."

      - alert: VgpumonLosingEvents
        expr: increase(vgpumon_trace_gaps_total[10m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "vgpumon on {{ $labels.instance }} keeps losing trace events"
          description: Its figures have gaps. Give it more CPU, or run it with --no-sched.

      - alert: VgpumonStale
        expr: time() - vgpumon_last_update_timestamp_seconds > 120
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "vgpumon on {{ $labels.instance }} has stopped updating its metrics"
          description: node_exporter is serving an old file. Check that vgpumon is running.
