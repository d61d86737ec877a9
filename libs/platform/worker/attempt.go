package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
	"github.com/sluice-workflows/sluice/libs/platform/worker/inflight"
)

const (
	maxErrorLength = 4000
	// grantMargin is how much life a grant must have left for an attempt to start on it.
	grantMargin = 5 * time.Minute
)

var (
	attemptSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluice_attempt_duration_seconds", Help: "How long attempts took, by task type and outcome.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 12),
	}, []string{"type", "outcome"})
	attemptsRunning = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "sluice_attempts_running", Help: "Attempts that this executor is running.",
	}, []string{"queue"})

	errTimeout = errors.New("timed out")
)

// process carries one command through, from its claim to the report of its result.
// accepting ends when the worker begins to drain, and working when it has to stop. waited is its time in the backlog.
func (w *worker) process(accepting, working context.Context, message jetstream.Msg, waited time.Duration) {
	if accepting.Err() != nil {
		_ = message.Nak()
		return
	}
	job, err := w.decode(working, message.Data())
	if err != nil {
		// If the scheduler really sent it, it is still unacknowledged, and will come again: perhaps to another executor.
		if errors.As(err, new(record.TooNewError)) {
			w.log.Warn("left a command for a newer executor", "error", err)
		} else {
			w.log.Error("dropped a command", "error", err)
		}
		_ = message.Term()
		return
	}
	command := job.Command
	if grant := command.Scope.Grant; grant != nil && time.Until(time.Unix(grant.Expires, 0)) < grantMargin {
		_ = message.Term() // it comes again, with a new grant
		return
	}
	if taskType := tasks.Named(command.Type); taskType != nil && taskType.Sensor && command.Timeout > tasks.MinCheckTime {
		// A check's time-out is what was left until the sensor's deadline when it was sent.
		command.Timeout = max(command.Timeout-waited.Truncate(time.Second), tasks.MinCheckTime)
	}
	ctx, stop := context.WithCancelCause(working)
	defer stop(nil)
	tracked := w.reporter.track(command, message, stop)
	if tracked == nil {
		return
	}
	var catalogRevision int64
	if inflight.NeedsClaim(command) {
		catalogRevision = w.reporter.claim(ctx, tracked)
	}
	w.reporter.finish(tracked, w.attempt(ctx, job, w.lookupFor(command, catalogRevision)))
}

// attempt runs the command, unless ctx has already ended, and says how that went.
func (w *worker) attempt(ctx context.Context, job *decodedCommand, lookup Lookup) record.Result {
	command := job.Command
	result := record.Result{AttemptID: command.AttemptID}
	if ctx.Err() != nil {
		result.Outcome, result.Error = outcomeOf(ctx, ctx.Err())
		return result
	}
	running := attemptsRunning.WithLabelValues(w.Queue)
	running.Inc()
	defer running.Dec()
	start := time.Now()
	taskType := tasks.Named(command.Type)
	startSpan := func(ctx context.Context) (context.Context, trace.Span) {
		return telemetry.StartAttempt(ctx, command.Span, command.Scope.Workflow, command.Type, command.AttemptID, start)
	}
	// A sensor's span and log are held back until it is known that the check found something.
	sensing := taskType != nil && taskType.Sensor
	var heldBack []string
	store := w.logs.storeFor(ctx, command.AttemptID)
	log := NewLog(store)
	var span trace.Span
	if sensing {
		ctx = telemetry.Unrecorded(ctx, command.Span)
		log = NewLog(func(text string) { heldBack = append(heldBack, text) })
	} else {
		ctx, span = startSpan(ctx)
	}
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, command.Timeout, fmt.Errorf("%w after %s", errTimeout, command.Timeout))
		defer cancel()
	}

	accesses := accessList{sensitive: command.Scope.Privacy.Sensitive}
	output, err := w.execute(ctx, job, log, lookup, &accesses)
	if err == nil {
		// The work is done, so its output is kept even if the attempt is stopped now.
		// A retry would repeat the work, which is not what would have failed.
		err = fault.Permanent(w.pack(context.WithoutCancel(ctx), &result, output, log.Mask()))
	}
	result.Took = time.Since(start)
	result.Outcome, result.Error = outcomeOf(ctx, err)
	result.Accesses = accesses.report(result.Outcome, log)
	result.InputGone = errors.Is(err, fault.ErrInputGone)
	result.Error = shorten(log.Redact(record.WithoutTerminalCodes(result.Error)))
	attemptSeconds.WithLabelValues(command.Type, string(result.Outcome)).Observe(result.Took.Seconds())
	if notYet, ok := errors.AsType[*fault.NotYetError](err); ok && result.Outcome == record.OutcomeNotYet {
		result.Memo = notYet.Memo
		return result
	}
	if sensing {
		ctx, span = startSpan(ctx)
	}
	defer span.End()
	if result.Error != "" && result.Outcome != record.OutcomeSkipped { // a handler logs why it skips
		log.Printf("%s", result.Error)
		public := rowdata.Omit(result.Error)
		if command.Scope.Privacy.Sensitive {
			public = record.HiddenError(public)
		}
		span.SetStatus(codes.Error, public)
		w.log.InfoContext(ctx, "attempt did not succeed", "workflow", command.Scope.Workflow, "run", command.Run,
			"task", command.Label(), "attempt", command.Attempt, "outcome", result.Outcome, "error", public)
	}
	log.Flush()
	for _, text := range heldBack {
		store(text)
	}
	return result
}

func (w *worker) execute(ctx context.Context, job *decodedCommand, log *Log, lookup Lookup, accesses *accessList) (_ template.Value, err error) {
	command := job.Command
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("%s", debug.Stack())
			err = fmt.Errorf("the %s handler crashed: %v", command.Type, cause)
		}
	}()
	attempt := &Attempt{
		AttemptID: command.AttemptID, Workflow: command.Scope.Workflow, Log: log, Artifacts: w.artifacts, Memo: command.Memo,
		Reapplied: command.Reapplied, Rerun: command.Rerun, Number: command.Number, WatermarkOverride: command.WatermarkOverride,
		Announce: func(progress *events.Progress) { _ = w.bus.Publish(progress.Subject(), events.TypeProgress, progress) },
		Accessed: accesses.add,
		Lookup:   lookup,
		Tokens:   w.resolver.Tokens(command.Scope.Grant),
		TakeTurn: func(ctx context.Context, turn events.Turn) (time.Duration, error) {
			return w.resolver.TakeTurn(ctx, command.Scope.Grant, turn)
		},
		Call: func(ctx context.Context, call *events.TaskCall) (*events.TaskReply, error) {
			return w.resolver.Call(ctx, command.Scope.Grant, call)
		},
		NeedsTables: func(ctx context.Context, run uuid.UUID) (bool, error) {
			return w.resolver.NeedsTables(ctx, command.Scope.Grant, run)
		},
		AlertDetails: func(ctx context.Context, alert *record.Alert) (events.AlertDetails, error) {
			return w.resolver.AlertDetails(ctx, command.Scope.Grant, alert)
		},
	}
	if job.handler.Type.Staged {
		attempt.Step = command.Scope.Item
	}
	attempt.Dir, attempt.work = w.folderFor(command, job.handler.Type)
	defer func() {
		lost := attempt.work.leave(ctx)
		hasNotFailed := err == nil || errors.Is(err, fault.ErrSkip)
		if lost != nil && (hasNotFailed || errors.Is(lost, artifact.ErrConflict)) {
			err = fault.Permanent(lost) // a retry would repeat the work, which is not what failed
		}
	}()
	attempt.Template, err = w.resolverFor(job.handler.Type).Context(ctx, command.AttemptID, &command.Scope)
	if err != nil {
		return nil, err
	}
	attempt.outlastSecretStore(ctx)
	scope.GuardVariables(attempt.Template, log)
	log.Conceal(command.Scope.Privacy.Concealed...)
	redact := log.Redact
	if command.Scope.Privacy.Sensitive {
		redact = func(string) string { return "(hidden)" }
	}
	return job.handler.Run(secret.WithRedaction(ctx, redact), attempt, job.fields)
}

// pack puts into the result what a handler returned.
func (w *worker) pack(ctx context.Context, result *record.Result, output template.Value, mask *secret.Mask) error {
	into := &result.Output
	if stages, ok := output.(Stages); ok {
		recorded, list, err := stages.Encode()
		if err != nil {
			return err
		}
		document, _ := json.Marshal(list) // its items are JSON already
		result.Stages = recorded
		into = &result.Items
		output = json.RawMessage(document)
	}
	document, err := EncodeOutput(output)
	if err != nil {
		return err
	}
	if err := mask.Check(document); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	result.Concealed = mask.ConcealedIn(document)
	*into, err = w.artifacts.Pack(ctx, result.Run, w.artifacts.Generalize(document))
	return err
}

// EncodeOutput turns what a handler returned into JSON, within the limit of an output.
func EncodeOutput(output template.Value) (document json.RawMessage, err error) {
	document, isJSON := output.(json.RawMessage)
	if !isJSON {
		document, err = template.ToJSON(output)
		if err != nil {
			return nil, fmt.Errorf("output: %w", err)
		}
	} else if !json.Valid(document) {
		return nil, errors.New("output: not valid JSON")
	}
	if len(document) > record.MaxOutput {
		return nil, fmt.Errorf("the output is over the limit of %d MB", record.MaxOutput/1_000_000)
	}
	return document, nil
}

// outcomeOf names the outcome. Once ctx has ended, its cause decides, and not the handler's error.
func outcomeOf(ctx context.Context, err error) (record.Outcome, string) {
	cause := context.Cause(ctx)
	switch {
	case err == nil:
		return record.OutcomeSuccess, ""
	case errors.As(err, new(*fault.SkipError)):
		return record.OutcomeSkipped, err.Error()
	case errors.Is(err, fault.ErrSkip):
		return record.OutcomeSkipped, ""
	case errors.Is(cause, errStopped):
		return record.OutcomeStopped, describeStop(cause, err)
	case errors.Is(cause, errShutdown):
		return record.OutcomeInterrupted, describeStop(cause, err)
	case errors.Is(cause, errTimeout):
		return record.OutcomeFailed, describeStop(cause, err)
	case errors.As(err, new(*fault.NotYetError)):
		return record.OutcomeNotYet, err.Error()
	case fault.IsPermanent(err):
		return record.OutcomeFatal, err.Error()
	default:
		return record.OutcomeFailed, err.Error()
	}
}

// describeStop says why an attempt was stopped, with what its handler's error adds to that.
func describeStop(cause, err error) string {
	switch {
	case fault.IsOutcomeUnknown(err):
		return fault.OutcomeUnknownPrefix + cause.Error() + ", but the target did not confirm the stop, so the write may still take effect"
	case fault.IsOutage(err):
		return cause.Error() + ": " + err.Error()
	default:
		return cause.Error()
	}
}

func shorten(text string) string {
	if len(text) <= maxErrorLength {
		return text
	}
	return text[:maxErrorLength] + "…"
}
