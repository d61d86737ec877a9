package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func (e *Evaluator) perform(ctx context.Context, job *engine.Job, c *template.Context, mask *secret.Mask, now time.Time) (engine.Answer, error) {
	if job.Row.Wait.For == record.ForChild {
		return e.checkChild(ctx, job)
	}
	written, err := object(job.Task.Fields)
	if err != nil {
		return engine.Answer{}, err
	}
	spec := reflect.New(job.Task.Kind.Spec).Interface()
	if err := job.Task.Kind.Render(spec, written, c, ""); err != nil {
		return engine.Answer{}, err
	}
	switch spec := spec.(type) {
	case *tasks.Fail:
		return engine.Answer{}, errors.New(spec.Message)
	case *tasks.Branch:
		return choose(job, spec)
	case *tasks.Child:
		cause, err := describeParams(written, spec.Params, c, mask)
		if err != nil {
			return engine.Answer{}, err
		}
		cause.Privacy.Sensitive = job.Privacy.Sensitive
		return e.callChild(ctx, job, spec, cause, now)
	case *tasks.Approval:
		return askForApproval(spec, mask), nil
	case *tasks.Wait:
		if job.Task.Awaited != nil {
			return e.awaitRun(ctx, job, now)
		}
		if spec.Event != "" {
			return e.awaitEvent(ctx, job, spec, c)
		}
		return awaitTime(job, spec, c)
	default:
		return engine.Answer{}, fmt.Errorf("the scheduler does not know the type %q", job.Task.Type)
	}
}

// describeParams begins the Cause of a new run with what is known of its params: which are trusted, and which
// secrets they hold. It refuses a guarded one. fields are the child task's or the trigger's, as they were written.
func describeParams(fields, params *template.Dict, c *template.Context, mask *secret.Mask) (record.Cause, error) {
	if params == nil {
		return record.Cause{}, nil
	}
	document, _ := template.ToJSON(params) // the new run tells of what is not JSON
	cause := record.Cause{TrustedParams: trustedParams(fields, params, c), Privacy: record.Privacy{Concealed: mask.ConcealedIn(document)}}
	return cause, withKey("params", mask.Check(document))
}

func choose(job *engine.Job, spec *tasks.Branch) (engine.Answer, error) {
	var children []string
	for _, child := range job.Task.Downstream {
		if !child.Hidden() {
			children = append(children, child.Name)
		}
	}
	chosen, err := tasks.Chosen(job.Task.Name, spec.Choose, children)
	if err != nil {
		return engine.Answer{}, withKey("choose", err)
	}
	// The engine reads this list, so it is never stored by reference.
	document, err := json.Marshal(chosen)
	return engine.Answer{Value: record.Value{JSON: document}}, err
}

func askForApproval(spec *tasks.Approval, mask *secret.Mask) engine.Answer {
	message := []rune(mask.Redact(strings.TrimSpace(spec.Message)))
	if len(message) > record.MaxMessage {
		message = append(message[:record.MaxMessage-1], '…')
	}
	return engine.Answer{WaitFor: record.ForApproval, Message: string(message)}
}

var timeOfDay = regexp.MustCompile(`^\d\d?:\d\d(:\d\d)?$`)

func awaitTime(job *engine.Job, spec *tasks.Wait, c *template.Context) (answer engine.Answer, err error) {
	answer.WaitFor = record.ForTime
	if spec.For != nil {
		answer.Until = job.Row.StartedAt.Add(time.Duration(*spec.For))
		return answer, nil
	}
	until := strings.TrimSpace(spec.Until)
	if timeOfDay.MatchString(until) {
		until = c.LogicalDate.Format(time.DateOnly) + "T" + until
	}
	answer.Until, err = job.Workflow.ParseDate(until)
	return answer, withKey("until", err)
}

// awaitEvent looks at the stored events that the task has not seen, and takes the first that matches.
func (e *Evaluator) awaitEvent(ctx context.Context, job *engine.Job, spec *tasks.Wait, c *template.Context) (answer engine.Answer, err error) {
	since, after, err := startOfWait(job, spec)
	if err != nil {
		return answer, err
	}
	cursor, last, err := e.Records.EventSpan(ctx, since)
	if err != nil {
		return answer, asOutage(err)
	}
	for cursor = max(cursor, after, job.Cursor); cursor < last; {
		page, err := e.Records.Events(ctx, map[string]int64{spec.Event: cursor}, last)
		if err != nil {
			return answer, asOutage(err)
		}
		for _, event := range page {
			cursor = event.Seq
			event = asSeenBy(job.Workflow, event)
			found, err := matchesWhere(event, spec.Where, c)
			if err != nil {
				return answer, fmt.Errorf("where, with event %s: %w", event.ID, err)
			}
			if found && !event.ReceivedAt.Before(since) {
				answer.Value, err = e.Artifacts.Pack(ctx, job.Run.ID, event.Document)
				return answer, asOutage(err)
			}
		}
		if len(page) < store.EventPage {
			break
		}
	}
	return engine.Answer{WaitFor: record.ForEvent, Cursor: max(cursor, last), Filter: filterOf(spec.Event, spec.Where, c, staysWhileWaiting)}, nil
}

// startOfWait tells which events count: those that arrived since a time, and come after a number.
// A stored event has asked for its run as it arrived, however much later a scheduler made that run.
func startOfWait(job *engine.Job, spec *tasks.Wait) (since time.Time, after int64, err error) {
	switch {
	case spec.Since != "":
		since, err = job.Workflow.ParseDate(spec.Since)
		return since, 0, withKey("since", err)
	case job.Run.Cause.EventSeq > 0:
		return time.Time{}, job.Run.Cause.EventSeq, nil
	default:
		return job.Run.CreatedAt, 0, nil
	}
}

func matchesWhere(event store.Event, where tasks.Condition, c *template.Context) (bool, error) {
	if where == "" {
		return true, nil
	}
	value, err := template.FromJSON(event.Document)
	if err != nil {
		return false, err
	}
	return where.Holds(c, map[string]template.Value{"event": value})
}
