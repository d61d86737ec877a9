package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func isTooNew(err error) bool { return errors.As(err, new(record.TooNewError)) }

// tooNewForGateway is what a caller is told of a definition that a newer gateway has stored.
func tooNewForGateway(err error) string {
	return fmt.Sprintf("this gateway cannot read the workflow's definition: %v; try again once it is upgraded", err)
}

// checkSchedulers refuses a definition that only schedulers of format 1 would get. Unlike
// later ones, they do not look at a definition's format, and would run it without its new keys.
func (g *gateway) checkSchedulers(ctx context.Context, all []*workflow.Workflow) error {
	for _, w := range all {
		if w.Format == 1 {
			continue
		}
		newest, err := g.store.NewestScheduler(ctx)
		if newest == 1 {
			return huma.Error503ServiceUnavailable(fmt.Sprintf(
				"workflow %s has keys that the schedulers do not know; try again once one of them is upgraded", w.ID))
		}
		return err
	}
	return nil
}
