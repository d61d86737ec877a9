package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
)

func init() { formats = append(formats, format{recognisesSchedules, runSchedules}) }

// A plannedRun is when a run is due, its logical date, and the start and end of its data interval.
type plannedRun [4]time.Time

type scheduleCase struct {
	ID, Cron, Timezone string
	EverySeconds       json.Number `json:"every_seconds"`
	StartDate          string      `json:"start_date"`
	EndDate            string      `json:"end_date"`
	Catchup            bool
	Now                time.Time
	Count              int
	Trigger            []plannedRun
	DataInterval       []plannedRun `json:"data_interval"`
	// Suspect names the lists that record a defect of Airflow's, each as "list: reason".
	Suspect []string
	// Fails says when an invalid schedule does: "load" or "planning".
	Fails string
}

// daylightSaving is the departure that one rule holds at every clock change.
const daylightSaving departure = "Daylight saving"

func recognisesSchedules(document []byte) bool {
	var file struct {
		Cases   []struct{ Timezone, Now *string }
		Invalid []struct{ Cron *string }
	}
	if json.Unmarshal(document, &file) != nil {
		return false
	}
	hasCases := len(file.Cases) > 0 && file.Cases[0].Timezone != nil && file.Cases[0].Now != nil
	hasInvalid := len(file.Invalid) > 0 && file.Invalid[0].Cron != nil
	return hasCases || hasInvalid
}

func runSchedules(document []byte, report func(string, error)) error {
	var file struct{ Cases, Invalid []scheduleCase }
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	}
	for _, c := range file.Cases {
		report(c.ID, c.check())
	}
	for _, c := range file.Invalid {
		report(c.ID, c.checkInvalid())
	}
	return nil
}

// checkInvalid takes "planning" for a schedule that is well formed and never fires, which Sluice refuses on load too.
func (c scheduleCase) checkInvalid() error {
	_, err := schedule.New(schedule.Spec{Expression: c.expression()})
	if err == nil {
		return fmt.Errorf("%q was accepted", c.expression())
	}
	fails := "load"
	if strings.Contains(err.Error(), "never fires") {
		fails = "planning"
	}
	if fails != cmp.Or(c.Fails, "load") {
		return fmt.Errorf("it should fail in %s, and does in %s: %w", c.Fails, fails, err)
	}
	return nil
}

func (c scheduleCase) expression() string {
	if c.EverySeconds != "" {
		return "every " + c.EverySeconds.String()
	}
	return c.Cron
}

func (c scheduleCase) spec() (spec schedule.Spec, err error) {
	spec = schedule.Spec{Expression: c.expression(), Catchup: schedule.Latest}
	if c.Catchup {
		spec.Catchup = schedule.All
	}
	spec.Zone, err = time.LoadLocation(c.Timezone)
	if err != nil {
		return spec, err
	}
	const wallTime = "2006-01-02T15:04:05"
	spec.Start, err = time.ParseInLocation(wallTime, c.StartDate, spec.Zone)
	if err == nil && c.EndDate != "" {
		spec.End, err = time.ParseInLocation(wallTime, c.EndDate, spec.Zone)
	}
	return spec, err
}

func (c scheduleCase) check() error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	var outcomes []error
	for _, list := range []struct {
		name     string
		interval bool
		want     []plannedRun
	}{{"trigger", false, c.Trigger}, {"data_interval", true, c.DataInterval}} {
		spec.Interval = list.interval
		timetable, err := schedule.New(spec)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(c.Suspect, func(entry string) bool { return strings.HasPrefix(entry, list.name+":") }) {
			outcomes = append(outcomes, compareRuns(list.name, list.want, c.plan(timetable)))
		}
	}
	if len(outcomes) == 0 {
		return daylightSaving
	}
	return errors.Join(outcomes...)
}

func (c scheduleCase) plan(timetable *schedule.Timetable) (runs []plannedRun) {
	for tick := range timetable.Coming(c.Now) {
		if len(runs) == c.Count {
			break
		}
		runs = append(runs, plannedRun{tick.Due, tick.Logical, tick.IntervalStart, tick.IntervalEnd})
	}
	return runs
}

func compareRuns(list string, want, got []plannedRun) error {
	for i := range min(len(want), len(got)) {
		if !slices.EqualFunc(want[i][:], got[i][:], time.Time.Equal) {
			return fmt.Errorf("%s, run %d: want %v, got %v", list, i+1, want[i], got[i])
		}
	}
	if len(want) != len(got) {
		return fmt.Errorf("%s: want %d runs, got %d", list, len(want), len(got))
	}
	return nil
}
