//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// checkItems fails unless a JSON file has so many items in the list that the keys lead to.
// It reads a piece at a time, for the reason that writeFile gives.
func checkItems(path string, want int, keys ...string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	d := json.NewDecoder(file)
	for _, key := range keys {
		if err := enter(d, key); err != nil {
			return err
		}
	}
	got, err := skipItems(d)
	if err == nil && got != want {
		err = fmt.Errorf("%v has %d items, not %d", keys, got, want)
	}
	return err
}

// enter reads an object up to the value of a key.
func enter(d *json.Decoder, key string) error {
	_, err := d.Token()
	for err == nil && d.More() {
		var name json.Token
		if name, err = d.Token(); name == key {
			return nil
		}
		if err == nil {
			_, err = skipItems(d)
		}
	}
	return errors.Join(err, fmt.Errorf("there is no %q", key))
}

// skipItems reads a value, and counts what a list has in it.
func skipItems(d *json.Decoder) (items int, err error) {
	first, err := d.Token()
	if _, nested := first.(json.Delim); !nested {
		return 0, err
	}
	for ; err == nil && d.More(); items++ {
		if first == json.Delim('{') {
			_, err = d.Token()
		}
		err = errors.Join(err, d.Decode(new(json.RawMessage)))
	}
	_, end := d.Token()
	return items, errors.Join(err, end)
}
