#pragma once

#include <memory>
#include <vector>
#include "engine/core/locks.h"

namespace twinfer::engine {

/// A pool of objects that are reused from run to run. Runs at the same time get different ones.
template <class T>
class ObjectPool {
  struct Item {
    T object;
    bool is_lent = false;
  };

 public:
  class Lease {
   public:
    explicit Lease(ObjectPool& lender) : lender_(lender) {
      const auto lock = lender_.mutex_.lock();
      for (const auto& item : lender_.items_) {
        if (!item_ && !item->is_lent) item_ = item.get();
      }
      if (!item_) item_ = lender_.items_.emplace_back(std::make_unique<Item>()).get();
      item_->is_lent = true;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const auto lock = lender_.mutex_.lock();
      item_->is_lent = false;
    }

    T& operator*() const { return item_->object; }
    T* operator->() const { return &item_->object; }

   private:
    ObjectPool& lender_;
    Item* item_ = nullptr;
  };

 private:
  Mutex mutex_;
  std::vector<std::unique_ptr<Item>> items_;
};

}  // namespace twinfer::engine
