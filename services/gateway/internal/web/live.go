package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	// minPause and maxPause bound the time between two renderings of a live page.
	minPause = 150 * time.Millisecond
	maxPause = 10 * time.Second
	// pauseFactor limits the processor time of live pages. After rendering, a page pauses for
	// pauseFactor × its render time × the number of live pages, so they slow down when the machine is busy.
	pauseFactor = 25
	// maxStaleness is how late a page can be with a change that has no event, such as a line of a log.
	maxStaleness = 2 * time.Second
)

// stream sends the page's main part as a server-sent event whenever it has changed. It ends
// with the session, or with any failure: the browser then asks again.
func (req *request) stream(route Route, page *view) {
	req.watching.Add(1)
	defer req.watching.Add(-1)
	req.w.Header().Set("Content-Type", "text/event-stream")
	req.w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(req.w, "retry: 1000\n\n")
	var sent []byte
	for quiet, watched := minPause, page.watched; ; quiet = min(2*quiet, maxStaleness) {
		// Watching begins before reading, so that no change falls between them.
		changed, stop := req.Watch(watched)
		began := time.Now()
		html, err := req.refresh(route, page)
		rest := min(max(time.Since(began)*pauseFactor*time.Duration(req.watching.Load()), minPause), maxPause)
		page = nil
		if err == nil && !bytes.Equal(html, sent) {
			sent = html
			quiet = minPause
			err = req.push(html)
		}
		goOn := err == nil && req.wait(rest, nil) && req.wait(quiet-rest, changed)
		stop()
		if !goOn {
			return
		}
	}
}

// refresh renders the page that is given, or else a new one.
func (req *request) refresh(route Route, page *view) (_ []byte, err error) {
	if page == nil {
		page, err = req.answer(route)
		if err != nil {
			return nil, err
		} else if page.template == "" {
			return nil, http.ErrNoCookie
		}
	}
	return req.render(page, "main")
}

// push sends the page as one JSON string, since a bare line end of any kind would end the event's field.
func (req *request) push(html []byte) error {
	control := http.NewResponseController(req.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute))
	fmt.Fprint(req.w, "data: ")
	encoder := json.NewEncoder(req.w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(html)) // the flush reports a failure
	fmt.Fprint(req.w, "\n")
	return control.Flush()
}

// wait reports whether the stream should go on.
func (req *request) wait(limit time.Duration, changed <-chan struct{}) bool {
	select {
	case <-time.After(limit):
	case <-changed:
	case <-req.ctx.Done():
		return false
	case <-req.Stopping:
		return false
	}
	return true
}
