package service

import (
	"context"
	"os"
	"os/signal"
)

type secondSignalKey struct{}

// NotifyContext returns a context that ends at the first of the signals, which asks for an orderly stop.
// SecondSignal tells of the next one. After stop, signals have their usual effect again.
func NotifyContext(signals ...os.Signal) (ctx context.Context, stop func()) {
	second, hurry := context.WithCancel(context.Background())
	first, begin := context.WithCancel(context.WithValue(second, secondSignalKey{}, second))
	received := make(chan os.Signal, 2)
	signal.Notify(received, signals...)
	go func() {
		for _, cancel := range []context.CancelFunc{begin, hurry} {
			select {
			case <-received:
				cancel()
			case <-second.Done():
			}
		}
	}()
	return first, func() {
		signal.Stop(received)
		hurry()
	}
}

// SecondSignal returns a context that ends when the process is told to stop at once.
// It never ends unless ctx has its values from NotifyContext.
func SecondSignal(ctx context.Context) context.Context {
	if second, ok := ctx.Value(secondSignalKey{}).(context.Context); ok {
		return second
	}
	return context.Background()
}
