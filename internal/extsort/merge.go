package extsort

import (
	"bytes"
	"errors"
	"io"

	"logmill/internal/frame"
)

// Merge yields in order the pairs of sources that are each in order.
func Merge(sources []frame.Source) frame.Source {
	if len(sources) == 1 {
		return sources[0]
	}
	return &merger{unread: sources}
}

type merger struct {
	unread []frame.Source
	heap   []*cursor // the least key is first
}

type cursor struct {
	source     frame.Source
	key, value []byte
}

func (c *cursor) advance() (err error) {
	c.key, c.value, err = c.source.Next()
	return err
}

func (m *merger) Next() (key, value []byte, err error) {
	if m.unread != nil {
		err = m.start()
	} else if len(m.heap) > 0 {
		if err = m.heap[0].advance(); err != nil && errors.Is(err, io.EOF) {
			last := len(m.heap) - 1
			m.heap[0], m.heap, err = m.heap[last], m.heap[:last], nil
		}
		m.sink(0)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(m.heap) == 0 {
		return nil, nil, io.EOF
	}
	return m.heap[0].key, m.heap[0].value, nil
}

func (m *merger) start() error {
	for _, source := range m.unread {
		c := &cursor{source: source}
		if err := c.advance(); err == nil {
			m.heap = append(m.heap, c)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for i := len(m.heap) / 2; i >= 0; i-- {
		m.sink(i)
	}
	m.unread = nil
	return nil
}

func (m *merger) sink(i int) {
	for heap := m.heap; 2*i+1 < len(heap); {
		child := 2*i + 1
		if child+1 < len(heap) && bytes.Compare(heap[child+1].key, heap[child].key) < 0 {
			child++
		}
		if bytes.Compare(heap[child].key, heap[i].key) >= 0 {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}
