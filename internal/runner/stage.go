package runner

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"

	"logmill/internal/input"
	"logmill/internal/storage"
	"logmill/internal/task"
)

// stage copies the local ranges into one file that the cluster can read, and points them there.
// It reports each file that it could not read.
func stage(ctx context.Context, files *storage.FS, ranges []input.Range, pack string) (staged []input.Range, faults []task.Report, err error) {
	if !slices.ContainsFunc(ranges, func(r input.Range) bool { return storage.IsLocal(r.Path) }) {
		return ranges, nil, nil
	}
	slog.Info("copying local input to the cluster")
	file, err := files.Create(pack)
	if err != nil {
		return nil, nil, err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	defer func() { err = cmp.Or(err, w.Flush(), file.Close()) }()
	var base int64
	for _, part := range ranges {
		if storage.IsLocal(part.Path) {
			var n int64
			part.Shift, n, err = copyRange(files, part, w)
			part.Staged, part.Base, part.Head, base = pack, base, input.Mark{}, base+n
		}
		if input.IsFileFault(err) {
			faults, err = append(faults, task.Report{File: part.File, Fault: err.Error(), Changed: errors.Is(err, input.ErrChanged)}), nil
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		staged = append(staged, part)
	}
	return staged, faults, nil
}

// copyRange copies the new part of a plain file, or the whole of a compressed one.
func copyRange(files *storage.FS, part input.Range, w io.Writer) (shift, n int64, err error) {
	content, err := part.Open(files, part.Start)
	if err != nil {
		return 0, 0, err
	}
	defer content.Close()
	var source io.Reader = content
	if shift = part.Start; content.Compressed {
		file, err := os.Open(part.Path)
		if err != nil {
			return 0, 0, input.ErrChanged
		}
		defer file.Close()
		shift, source = 0, file
	}
	if n, err = io.CopyN(w, source, part.Size-shift); errors.Is(err, io.EOF) {
		err = input.ErrChanged
	}
	return shift, n, err
}
