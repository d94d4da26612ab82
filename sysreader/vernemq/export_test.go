package vernemq

const MaxRows = maxRows
