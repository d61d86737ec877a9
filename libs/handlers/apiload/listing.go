package apiload

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

const (
	// maxListings is how often pages are read from the first, if records come and go meanwhile.
	maxListings = 3
	// maxEmptyPages stops an API that has a new cursor for ever.
	maxEmptyPages = 1000
)

var errShifted = errors.New("so its pages have shifted")

// A listing reads all pages into a spool.
type listing struct {
	attempt *worker.Attempt
	spec    *tasks.HTTPLoad
	first   *pageRequest
	records *spool

	// number is the current page's, from 1. asked has the number of each request, by its digest.
	number int
	asked  map[string]int
	// counter is the page's number or offset, as the API counts.
	counter int64
	last    *page
	// total is the last that the API gave, and lowestTotal the least. They are -1 if it gave none.
	total, lowestTotal int64
	emptyPages         int
}

func (l *listing) read(ctx context.Context) error {
	for try := 1; ; try++ {
		err := l.readPages(ctx)
		switch {
		case err == nil:
			l.attempt.Log.Printf("Read %s in %s.", texttable.Count(l.records.count, "record"), texttable.Count(int64(l.number), "page"))
			return l.checkTotal()
		case !errors.Is(err, errShifted):
			return fmt.Errorf("page %d: %w", l.number, err)
		case try == maxListings:
			return fmt.Errorf("%w, in each of %d readings; page by a cursor if the API has one, or load at a quieter time", err, maxListings)
		}
		l.attempt.Log.Printf("Reading again from the first page: %v.", err)
		if err := l.records.rewind(spoolPosition{}); err != nil {
			return err
		}
	}
}

// checkTotal refuses a listing that ended early, as at an API's limit on how deep its pages go.
func (l *listing) checkTotal() error {
	if l.lowestTotal <= l.records.count || l.spec.IgnoreTotal || l.spec.Next.Kind == tasks.FirstPageOnly {
		return nil
	}
	return fmt.Errorf("the API gives a total of %d, but its pages have %s; check `next`, or ask for fewer at a time. "+
		"If the total counts something else, set `ignore_total: true`", l.lowestTotal, texttable.Count(l.records.count, "record"))
}

func (l *listing) readPages(ctx context.Context) error {
	l.asked, l.last, l.emptyPages = map[string]int{}, nil, 0
	l.total, l.lowestTotal = -1, -1
	request, err := l.firstPage()
	for l.number = 1; err == nil; l.number++ {
		l.asked[request.request.Digest()] = l.number
		request, err = l.readPage(ctx, request)
		if err != nil || request == nil {
			break
		}
	}
	return err
}

// readPage returns the request for the next, or nil after the last.
func (l *listing) readPage(ctx context.Context, request *pageRequest) (*pageRequest, error) {
	start := l.records.position()
	// Past the end, an API that counts pages may answer 404, or give its last page again.
	isPastEnd := l.isCounted() && l.last != nil && (l.total == l.records.count || l.last.saysItIsLast(l.number-1))
	p, err := l.fetch(ctx, request.request, webcall.IsTransient)
	if isPastEnd && p != nil && (p.Status == http.StatusNotFound || p.Status == http.StatusBadRequest || p.Status == http.StatusRequestedRangeNotSatisfiable) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if l.isCounted() && p.count > 0 && l.last != nil && l.last.count > 0 && p.hasSameRecords(l.last) {
		if isPastEnd {
			return nil, l.records.rewind(start)
		}
		return nil, fmt.Errorf("it repeats the page before, so the API may not know the key %q; name its own, as in next: {%s: NAME}", l.spec.Next.Param, l.spec.Next.Kind)
	}
	if err := l.watchTotal(p); err != nil {
		return nil, err
	}
	if l.number == 1 {
		if err := l.checkPageZero(ctx, p); err != nil {
			return nil, err
		}
	}
	l.last = p
	l.attempt.Progress(l.records.count, l.records.size, 0)
	next, err := l.nextPage(request, p)
	if err != nil {
		return nil, err
	}
	return l.vet(next, p)
}

func (l *listing) isCounted() bool {
	return l.spec.Next.Kind == tasks.ByPage || l.spec.Next.Kind == tasks.ByOffset
}

// watchTotal notices records that come or go. With counted pages, one that goes lets another slip past, and one that comes repeats another.
func (l *listing) watchTotal(p *page) error {
	before, now := l.total, p.total()
	if now < 0 || now == 0 && p.count == 0 && l.records.count >= before { // past the end, some APIs count nothing
		return nil
	}
	l.total = now
	if before < 0 || now < l.lowestTotal {
		l.lowestTotal = now
	}
	if before < 0 || before == now {
		return nil
	}
	change := fmt.Sprintf("the API's total changed from %d to %d at page %d", before, now, l.number)
	isHarmless := now > before && len(l.spec.Keys) > 0
	if l.isCounted() && !isHarmless {
		return fmt.Errorf("%s, %w", change, errShifted)
	}
	l.attempt.Log.Printf("Warning: %s.", change)
	return nil
}

// vet refuses an end that the page denies, and a next page that leads nowhere.
func (l *listing) vet(next *pageRequest, p *page) (*pageRequest, error) {
	l.emptyPages++
	if p.count > 0 {
		l.emptyPages = 0
	}
	if next == nil {
		if key := p.hasMore(); key != "" && l.spec.Next.Kind != tasks.FirstPageOnly {
			return nil, fmt.Errorf("its %q says that there are more pages, but `next` finds none", key)
		}
		return nil, nil
	}
	earlier, isRepeat := l.asked[next.request.Digest()]
	switch {
	case isRepeat && earlier == l.number && p.count == 0 && p.hasMore() == "":
		return nil, nil // a feed that has nothing new keeps its cursor
	case isRepeat:
		return nil, fmt.Errorf("its cursor or link repeats that of page %d, so the pages would loop for ever", earlier)
	case l.emptyPages == maxEmptyPages:
		return nil, fmt.Errorf("%d pages in a row have had a next one but no record", maxEmptyPages)
	default:
		return next, nil
	}
}
