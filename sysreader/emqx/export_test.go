package emqx

const PageSize = pageSize
