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
	// restShare keeps all live pages together to a small part of one core: each rests for this many
	// times what it took to render, times their number. So they slow down when the machine is busy.
	restShare = 25
	// maxQuiet is how late a page can be with a change that has no event, such as a line of a log.
	maxQuiet = 2 * time.Second
)

// stream sends the page's main part as a server-sent event whenever it has changed. It ends
// with the session, or with any failure: the browser then asks again.
func (v *visit) stream(route Route, page *view) {
	v.watching.Add(1)
	defer v.watching.Add(-1)
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(v.w, "retry: 1000\n\n")
	var sent []byte
	for quiet, watched := minPause, page.watched; ; quiet = min(2*quiet, maxQuiet) {
		// Watching begins before reading, so that no change falls between them.
		changed, stop := v.Watch(watched)
		began := time.Now()
		html, err := v.refresh(route, page)
		rest := min(max(time.Since(began)*restShare*time.Duration(v.watching.Load()), minPause), maxPause)
		page = nil
		if err == nil && !bytes.Equal(html, sent) {
			sent = html
			quiet = minPause
			err = v.push(html)
		}
		goOn := err == nil && v.wait(rest, nil) && v.wait(quiet-rest, changed)
		stop()
		if !goOn {
			return
		}
	}
}

// refresh renders the page that is given, or else a new one.
func (v *visit) refresh(route Route, page *view) (_ []byte, err error) {
	if page == nil {
		page, err = v.answer(route)
		if err != nil {
			return nil, err
		} else if page.template == "" {
			return nil, http.ErrNoCookie
		}
	}
	return v.render(page, "main")
}

// push sends the page as one JSON string, since a bare line end of any kind would end the event's field.
func (v *visit) push(html []byte) error {
	control := http.NewResponseController(v.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute))
	fmt.Fprint(v.w, "data: ")
	encoder := json.NewEncoder(v.w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(html)) // the flush reports a failure
	fmt.Fprint(v.w, "\n")
	return control.Flush()
}

// wait reports whether the stream should go on.
func (v *visit) wait(limit time.Duration, changed <-chan struct{}) bool {
	select {
	case <-time.After(limit):
	case <-changed:
	case <-v.ctx.Done():
		return false
	case <-v.Stopping:
		return false
	}
	return true
}
