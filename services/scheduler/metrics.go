package scheduler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	endedRuns = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_runs_ended_total", Help: "Runs that have ended, by state.",
	}, []string{"state"})
	endedTasks = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_tasks_ended_total", Help: "Tasks that have ended, by state. A for_each task counts once.",
	}, []string{"state"})
	missedTicks = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_ticks_missed_total", Help: "Ticks that schedules passed over, by reason.",
	}, []string{"reason"})
	unfinishedRuns = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_runs_unfinished", Help: "Queued and running runs in this scheduler's shards.",
	})
	sentCommands = promauto.NewCounter(prometheus.CounterOpts{
		Name: "sluice_commands_sent_total", Help: "Task commands sent, repeats included.",
	})
	heldShards = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_scheduler_shards", Help: "Shards that this scheduler holds.",
	})
	failedIterations = promauto.NewCounter(prometheus.CounterOpts{
		Name: "sluice_scheduler_errors_total", Help: "Database errors after which the scheduler reloaded.",
	})
	commitSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
		Name: "sluice_scheduler_commit_duration_seconds", Help: "How long commits took.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
	})
	commitRows = promauto.NewHistogram(prometheus.HistogramOpts{
		Name: "sluice_scheduler_commit_rows", Help: "Rows that each commit wrote.",
		Buckets: prometheus.ExponentialBuckets(1, 4, 8),
	})
)
