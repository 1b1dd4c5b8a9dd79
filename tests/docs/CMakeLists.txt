if(NOT TICKTRAIL_SANITIZE)
  tt_python_test(pages_match_the_product)
  tt_python_test(what_is_shown_runs TIMEOUT 900)
endif()
