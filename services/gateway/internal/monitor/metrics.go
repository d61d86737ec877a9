package monitor

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice-workflows/sluice/libs/platform/service"
)

var queueDepth = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "sluice_queue_depth", Help: "Commands that wait for a slot. Every gateway gives the same.",
}, []string{"queue"})

const depthInterval = 10 * time.Second

// MeasureQueues keeps the metric of the queues' depths up to date, until ctx ends.
func (m *Monitor) MeasureQueues(ctx context.Context) {
	for service.Tick(ctx, depthInterval) {
		depths, err := m.Bus.Depths(ctx)
		if err != nil {
			queueDepth.Reset()
		}
		for queue, depth := range depths {
			queueDepth.WithLabelValues(queue).Set(float64(depth))
		}
	}
}
