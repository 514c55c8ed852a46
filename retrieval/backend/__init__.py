"""What searching, writing and the kinds of memory all build on: the store and its helpers."""

from retrieval.backend.resources import MONGODB_SCHEMES as MONGODB_SCHEMES
from retrieval.backend.resources import Backend as Backend
from retrieval.backend.resources import store_at as store_at
from retrieval.backend.tenant_store import TenantStore as TenantStore
