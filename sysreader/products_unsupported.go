package sysreader

import "mqttaudit/sysreader/emqx"

// An unsupported version is in the table only so that it is named as such. It is tried last.
func init() { products = append(products, emqx.Version4) }
