// A caller does not set a private member, so what depends on one is not searched.
// complete: no
struct lamp { int _is_lit; };

int brightness(const struct lamp *lamp) {
    return lamp->_is_lit ? 100 : 0;
}
