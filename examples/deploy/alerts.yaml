# Prometheus alert rules. Every replica reports the same figures for the fleet, hence the max.
groups:
  - name: berth
    rules:
      - alert: BerthNotReady
        expr: berth_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A replica cannot reach storage, or lacks its encryption key."}
      - alert: BerthFailoverHeld
        expr: max(berth_failover_held) == 1
        labels: {severity: critical}
        annotations: {summary: "Over a third of the clusters are silent, so nothing fails over. Check that agents can reach Berth."}
      - alert: BerthFailoverStranded
        expr: max(berth_failover_stranded) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} targets are on lost clusters, and no other can take over. See berth status."}
      - alert: BerthClusterSilent
        expr: max(berth_agents{state="silent"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} clusters have stopped reporting."}
      - alert: BerthRolloutFailed
        expr: max(berth_rollouts{state="failed"}) > 0
        labels: {severity: warning}
        annotations: {summary: "The rollouts of {{ $value }} apps have failed. See berth status."}
      - alert: BerthRolloutWaiting
        expr: max by (state) (berth_rollouts{state=~"awaiting_approval|paused"}) > 0
        for: 4h
        labels: {severity: info}
        annotations: {summary: "Some rollout has been {{ $labels.state }} for four hours."}
      - alert: BerthTargetsFailing
        expr: max(berth_targets{state="failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} targets are failing. See berth status."}
