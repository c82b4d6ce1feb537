package standin

import (
	"database/sql/driver"
	"errors"
	"fmt"

	ora "github.com/sijms/go-ora/v2"
)

// A binding is the arguments of a statement, as a row for each time that it runs.
type binding struct {
	rows  [][]cell
	types []string
	// arrays says that they were slices, and long that one is sent as a LONG.
	arrays, long bool
}

// A bound is one argument.
type bound struct {
	cells []cell
	array bool
	form  form
	// limit is the size beyond which the driver sends an element as a LONG, to an older server. It is 0 for a LOB.
	limit int
}

func boundOf[T any](values []T, f form, limit int, data func(T) string) bound {
	b := bound{cells: make([]cell, len(values)), array: true, form: f, limit: limit}
	for i, v := range values {
		if text := data(v); text != "" {
			b.cells[i] = cell{f, text}
		}
	}
	return b
}

// bindOne takes only the types that go-ora sends unchanged, whatever their values and wherever the NULLs are.
func bindOne(argument driver.Value) (b bound, err error) {
	switch v := argument.(type) {
	case []string:
		return boundOf(v, text, 4000, func(s string) string { return s }), nil
	case []ora.NVarChar:
		return boundOf(v, text, 2000, func(s ora.NVarChar) string { return string(s) }), nil
	case [][]byte:
		return boundOf(v, binaryData, 2000, func(data []byte) string { return string(data) }), nil
	case []ora.Clob:
		return boundOf(v, text, 0, func(lob ora.Clob) string { return lob.String }), nil
	case []ora.NClob:
		return boundOf(v, text, 0, func(lob ora.NClob) string { return lob.String }), nil
	case []ora.Blob:
		return boundOf(v, binaryData, 0, func(lob ora.Blob) string { return string(lob.Data) }), nil
	case string:
		b, err = bindOne([]string{v})
	case ora.NVarChar:
		b, err = bindOne([]ora.NVarChar{v})
	case []byte:
		b, err = bindOne([][]byte{v})
	case ora.Clob:
		b, err = bindOne([]ora.Clob{v})
	case ora.NClob:
		b, err = bindOne([]ora.NClob{v})
	case ora.Blob:
		b, err = bindOne([]ora.Blob{v})
	default:
		err = fmt.Errorf("go-ora could change the values of a %T", argument)
	}
	b.array = false
	return b, err
}

func bindArguments(args []driver.NamedValue, takesArrays bool) (binding, error) {
	all := binding{rows: [][]cell{nil}}
	for i, arg := range args {
		b, err := bindOne(arg.Value)
		if i == 0 {
			cells := make([]cell, len(b.cells)*len(args))
			all.arrays, all.rows = b.array, make([][]cell, len(b.cells))
			for r := range all.rows {
				all.rows[r] = cells[r*len(args):][:len(args)]
			}
		}
		switch {
		case err != nil:
			return all, err
		case b.array != all.arrays || b.array && !takesArrays:
			return all, errors.New("only a statement that changes rows takes arrays, and then all its arguments must be")
		case len(b.cells) != len(all.rows):
			return all, errors.New("arrays of unequal length would shrink to the shortest")
		case len(b.cells) == 0 || len(b.cells) >= 1<<16:
			return all, fmt.Errorf("an array cannot have %d elements", len(b.cells))
		}
		for r, c := range b.cells {
			long := b.limit > 0 && len(c.data) > b.limit
			if all.rows[r][i], all.long = c, all.long || long; long && len(b.cells) > 1 {
				return all, errors.New("a long value among others would mislabel the array")
			}
		}
		all.types = append(all.types, map[form]string{text: "VARCHAR", binaryData: "VARBINARY"}[b.form])
	}
	return all, nil
}
