package evidence

import "mqttaudit/internal/model"

// SetCloud records that the broker is a metered one.
func (st *Store) SetCloud(c *model.Cloud) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.broker.Cloud = c
}
