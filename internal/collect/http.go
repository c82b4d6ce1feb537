package collect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	// maxBody bounds a request, decompressed, and maxBodies those that are held at once.
	maxBody   = 64 << 20
	maxBodies = 32
)

func (c *Collector) serveHTTP(ctx context.Context, listener net.Listener) error {
	turns := make(chan struct{}, maxBodies)
	// A page in a browser on this machine could otherwise post to loopback.
	handler := http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turns <- struct{}{}
		defer func() { <-turns }()
		if status, err := c.receive(w, r); err != nil {
			http.Error(w, err.Error(), status)
		}
	}))
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainFor)
	defer cancel()
	_ = server.Shutdown(draining) // a request that gets no answer is sent again
	_ = server.Close()
	for range maxBodies { // so that none is still writing
		turns <- struct{}{}
	}
	return nil
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) (status int, err error) {
	if r.Method != http.MethodPost && r.Method != http.MethodPut {
		w.Header().Set("Allow", "POST, PUT")
		return http.StatusMethodNotAllowed, errors.New("send the lines in a POST")
	}
	body := r.Body
	switch r.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(r.Body); err != nil {
			return http.StatusBadRequest, errors.New("the body is not gzip, as Content-Encoding says")
		}
	default:
		return http.StatusUnsupportedMediaType, errors.New("send the lines as they are, or with Content-Encoding: gzip")
	}
	lines, err := io.ReadAll(http.MaxBytesReader(w, body, maxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return http.StatusRequestEntityTooLarge, errors.New("the body is over 64 MiB: send it in parts")
	} else if err != nil || len(lines) == 0 {
		return http.StatusBadRequest, err
	} else if bytes.HasPrefix(lines, []byte("\x1f\x8b")) {
		return http.StatusUnsupportedMediaType, errors.New("the body is gzip: add Content-Encoding: gzip")
	}
	if !bytes.HasSuffix(lines, newline) {
		lines = append(lines, '\n')
	}
	if err := c.spool.post(lines, r.Header.Get("Idempotency-Key")); errors.Is(err, errReused) {
		return http.StatusUnprocessableEntity, err
	} else if err != nil {
		slog.Warn(err.Error())
		return http.StatusServiceUnavailable, errors.New("the lines could not be written: send them again later")
	}
	return http.StatusOK, nil
}
